package links

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"

	"github.com/tdewolff/parse/v2"
	"github.com/tdewolff/parse/v2/js"
)

// scanScriptElement takes what the text of a script element loads.
func (s *Scanner) scanScriptElement(t *tokenizer) {
	switch kind := trimSpace(t.value(attrType)); {
	case is(kind, "importmap"):
		s.scanImportMap(s.inUTF8(t.rawText()))
	case is(kind, "", "module") || formatOf(string(kind)) == formatScript:
		s.scanScript(s.inUTF8(t.rawText()))
	}
}

func (s *Scanner) scanImportMap(text []byte) {
	var importMap struct {
		Imports map[string]string
		Scopes  map[string]map[string]string
	}
	_ = json.Unmarshal(text, &importMap) // what it has read by then is of use
	addresses := slices.Collect(maps.Values(importMap.Imports))
	for _, scope := range importMap.Scopes {
		addresses = slices.AppendSeq(addresses, maps.Values(scope))
	}
	slices.Sort(addresses)
	for _, address := range addresses {
		if address != "" && address[len(address)-1] != '/' { // a folder stands for what is in it
			s.addModule([]byte(address))
		}
	}
}

// scanScript takes the addresses that a script spells out: in import and export statements, in
// import("…"), and in new URL("…", import.meta.url).
func (s *Scanner) scanScript(source []byte) {
	if !bytes.Contains(source, []byte("import")) && !bytes.Contains(source, []byte("export")) {
		return
	}
	lexer := js.NewLexer(parse.NewInputBytes(slices.Clip(source))) // it writes past the end if there is room
	var last [5]js.TokenType                                       // the latest first
	var literal []byte                                             // the latest string
	for {
		token, text := lexer.Next()
		if (token == js.DivToken || token == js.DivEqToken) && !endsValue(last[0]) {
			token, text = lexer.RegExp()
		}
		switch token {
		case js.ErrorToken:
			return
		case js.WhitespaceToken, js.LineTerminatorToken, js.CommentToken, js.CommentLineTerminatorToken:
			continue
		case js.StringToken, js.TemplateToken:
			token, literal = js.StringToken, text[1:len(text)-1]
		}
		isStatement := token == js.StringToken && (last[0] == js.ImportToken || last[0] == js.FromToken)
		isCall := (token == js.CloseParenToken || token == js.CommaToken) && last[3] != js.DotToken &&
			[3]js.TokenType(last[:]) == [3]js.TokenType{js.StringToken, js.OpenParenToken, js.ImportToken}
		switch {
		case isStatement || isCall:
			s.addModule(literal)
		case token == js.MetaToken && last == [5]js.TokenType{js.DotToken, js.ImportToken, js.CommaToken, js.StringToken, js.OpenParenToken}:
			if at(literal, len(literal)-min(len(literal), 1)) != '/' && !is(literal, ".", "..") {
				s.add(literal, Asset)
			}
		}
		copy(last[1:], last[:])
		last[0] = token
	}
}

// endsValue reports whether a slash after a token divides, and so starts no regular expression.
func endsValue(token js.TokenType) bool {
	switch token {
	case js.CloseParenToken, js.CloseBracketToken, js.StringToken, js.TemplateEndToken, js.RegExpToken, js.IncrToken, js.DecrToken,
		js.ThisToken, js.PrivateIdentifierToken:
		return true
	}
	return js.IsIdentifier(token) || js.IsNumeric(token)
}

// addModule takes a module's address. A bare name, such as "react", is none.
func (s *Scanner) addModule(specifier []byte) {
	isAddress := slices.ContainsFunc([]string{"/", "./", "../", "http://", "https://"}, func(start string) bool { return startsWith(specifier, start) })
	if isAddress && bytes.IndexByte(specifier, '\\') < 0 {
		s.add(specifier, Asset)
	}
}
