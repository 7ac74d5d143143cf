package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"crawler/crawler/config"
)

// guide gives a command, and all below it, plain words for wrong arguments and completions that fit.
func guide(cmd *cobra.Command) {
	for _, sub := range cmd.Commands() {
		guide(sub)
		cmd.SuggestFor = append(cmd.SuggestFor, sub.Name()) // `crawler export` leads to `crawler pages`
	}
	switch {
	case !cmd.HasParent():
	case cmd.HasSubCommands():
		// Cobra checks the arguments only of a command that runs.
		cmd.Args, cmd.RunE = cobra.NoArgs, func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
	case cmd.Args != nil:
		cmd.Args = explained(cmd.Args)
	}
	if cmd.ValidArgsFunction == nil {
		cmd.ValidArgsFunction = cobra.NoFileCompletions
	}
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		if words := config.Choices(flag); words != nil {
			offer(cmd, flag.Name, words)
		}
	})
}

// offer makes the shell complete a flag's value to one of words.
func offer(cmd *cobra.Command, flag string, words []string) {
	_ = cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)) // the flag is there
}

// explained rewords the verdict on a command that takes one argument at most.
func explained(check cobra.PositionalArgs) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case check(cmd, args) == nil:
			return nil
		case len(args) == 0:
			return fmt.Errorf("%s is missing: write `%s`", strings.TrimPrefix(cmd.Use, cmd.Name()+" "), cmd.UseLine())
		}
		return fmt.Errorf("%q is an argument too many: write `%s`", args[len(args)-1], cmd.UseLine())
	}
}
