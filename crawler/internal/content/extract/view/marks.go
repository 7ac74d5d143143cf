package view

import "strings"

// mark is a set of the meanings that widely used generators give to class names.
type mark uint16

const (
	control       mark = 1 << iota // an edit link, a copy button or a link that skips ahead
	permalink                      // a heading's link to itself
	spoken                         // text for screen readers only
	languageLabel                  // the name of a code block's language
	gutter                         // line numbers, if it holds nothing but numbers
	numbersBeside                  // a gutter that may stand outside its code block
	codeLine
	codeCell
	codeEditor // it holds an element for each line, and no pre around them
	typeset    // a rendered formula, with its source somewhere within
	texSource
	displayed
	tabList
	tabPanel
	tabPanels
	admonition
)

var classMarks = func() map[string]mark {
	marks := map[string]mark{}
	for mark, names := range map[mark]string{
		control: "mw-editsection mw-jump-link mw-cite-backlink editsection secedit edit-link edit-this-page theme-edit-this-page post-edit-link " +
			"md-content__button md-clipboard md-skip skip-link skip-to-content copybtn copybutton copy-button copy-code-button MathJax_Preview",
		permalink:     "headerlink header-anchor hash-link anchor anchorjs-link anchor-link heading-anchor permalink id_link doc-anchor",
		spoken:        "sr-only visually-hidden screen-reader-text",
		languageLabel: "lang",
		gutter:        "ln lnt lnr lnum gl LineNr select-none hljs-ln-n",
		gutter | numbersBeside: "linenos lineno linenodiv line-number line-numbers line-numbers-wrapper line-numbers-rows linenumber linenumbers line-num " +
			"line_number line_numbers gutter rouge-gutter blob-num hljs-ln-numbers crayon-nums cm-gutters CodeMirror-linenumber pre-numbering",
		codeLine:            "line code-line token-line ec-line cm-line highlight-line",
		codeCell:            "code blob-code rouge-code hljs-ln-code crayon-code lntd lines",
		codeEditor:          "CodeMirror-code cm-content ace_text-layer view-lines",
		typeset:             "katex mwe-math-element MathJax MathJax_SVG MathJax_CHTML",
		typeset | displayed: "katex-display MathJax_Display MathJax_SVG_Display MJXc-display mwe-math-element-block",
		texSource:           "math arithmatex math-container latex tex",
		tabList:             "tabbed-labels tabs nav-tabs tab-list",
		tabPanel:            "tabbed-block tab-pane tab-panel",
		tabPanels:           "blocks",
		admonition:          "note tip warning caution important admonitionblock",
	} {
		for name := range strings.FieldsSeq(names) {
			marks[name] = mark
		}
	}
	return marks
}()

// markedShapes spares most class names the map.
var markedShapes = func() (shapes [1 << 12]bool) {
	for name := range classMarks {
		shapes[shape(name)] = true
	}
	return shapes
}()

func shape(name string) int {
	return (len(name)<<7 + int(name[0])*29 + int(name[len(name)-1])) % (1 << 12)
}

func marksOf(class string) (marks mark) {
	for class = class[:min(len(class), 256)]; class != ""; {
		var name string
		name, class, _ = strings.Cut(class, " ")
		if name != "" && markedShapes[shape(name)] {
			marks |= classMarks[name]
		}
	}
	return marks
}
