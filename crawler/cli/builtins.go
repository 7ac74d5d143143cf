package cli

import "github.com/spf13/cobra"

// addBuiltIns adds cobra's own commands, with examples like all the others.
func addBuiltIns(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	forShell := map[string]string{
		"bash":       "  source <(crawler completion bash)",
		"zsh":        "  source <(crawler completion zsh)",
		"fish":       "  crawler completion fish | source",
		"powershell": "  crawler completion powershell | Out-String | Invoke-Expression",
	}
	help, _, _ := root.Find([]string{"help"})
	help.Example = "  crawler help pages export"
	completion, _, _ := root.Find([]string{"completion"})
	completion.Example = forShell["bash"] + "\n" + forShell["fish"]
	for _, shell := range completion.Commands() {
		shell.Example = forShell[shell.Name()]
	}
}
