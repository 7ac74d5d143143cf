package view

import (
	"strconv"
	"strings"

	"golang.org/x/net/html/atom"
)

const (
	maxSpan = 100 // rows or columns of one cell
	// maxPadding is how many places a table's grid may have for each of its cells.
	maxPadding = 8
	// longCell is the bytes from which a cell that holds most of its table is a column of the page.
	longCell = 1000
)

// rows returns the cells of each row of a table.
func rows(table *Node) (all [][]*Node) {
	for section := range table.Children() {
		for row := range section.Children() {
			var cells []*Node
			for cell := range row.Children() {
				if cell.Tag == atom.Td || cell.Tag == atom.Th {
					cells = append(cells, cell)
				}
			}
			if row.Tag == atom.Tr && len(cells) > 0 {
				all = append(all, cells)
			}
		}
	}
	return all
}

// contents is what a cell holds.
type contents struct {
	bytes                    int
	code, tables, mainTitles bool
}

func (c *contents) add(n *Node) {
	c.bytes += len(n.Text)
	c.code = c.code || n.Tag == atom.Pre
	c.mainTitles = c.mainTitles || n.Tag == atom.H1 || n.Tag == atom.H2
	if n.Source != nil && n.Source.DataAtom == atom.Table && n.Tag != atom.Pre {
		c.tables = true
		return
	}
	for child := range n.Children() {
		c.add(child)
	}
}

// isDataTable reports whether a table's rows and columns mean something. Others lay out the page.
func isDataTable(table *Node) bool {
	role := table.Attribute("role")
	if role == "presentation" || role == "none" || marksOf(table.Parent.Class)&admonition != 0 && table.Attribute("summary") != "" {
		return false
	}
	var all contents
	grid, headed, columns, longest := rows(table), false, 0, 0
	for _, row := range grid {
		for _, cell := range row {
			before := all.bytes
			all.add(cell)
			headed, columns, longest = headed || cell.Tag == atom.Th, max(columns, len(row)), max(longest, all.bytes-before)
		}
	}
	if headed {
		return !all.mainTitles || 2*longest < all.bytes
	}
	return len(grid) > 1 && columns > 1 && !all.tables && !all.mainTitles && !all.code && (longest < longCell || 2*longest < all.bytes)
}

// dissolve makes blocks of a table's rows and cells, but not of those of tables within it.
func dissolve(n *Node) {
	for child := range n.Children() {
		switch child.Tag {
		case atom.Thead, atom.Tbody, atom.Tfoot, atom.Tr:
			dissolve(child)
		case atom.Td, atom.Th, atom.Caption:
			child.Tag = atom.Div
		}
	}
	n.Tag = atom.Div
}

// table writes a pipe table, or HTML's tags around cells that hold more than a pipe table's can.
func (w *markdownWriter) table(table *Node) {
	for child := range table.Children() {
		if child.Tag == atom.Caption {
			w.node(child)
		}
	}
	all := rows(table)
	var held contents
	for _, row := range all {
		for _, cell := range row {
			held.add(cell)
		}
	}
	grid := layOut(all)
	if held.code || held.tables || grid == nil {
		w.tableInTags(all)
		return
	}
	width := 0
	for _, row := range grid {
		width = max(width, len(row))
	}
	var lines []string
	for i, row := range grid {
		cells := make([]string, width)
		for j, cell := range row {
			if cell != nil {
				cells[j] = w.cell(cell)
			}
		}
		lines = append(lines, "| "+strings.Join(cells, " | ")+" |")
		if i == 0 {
			lines = append(lines, strings.Repeat("|---", width)+"|")
		}
	}
	w.block(strings.Join(lines, "\n"))
}

// layOut puts each cell in its column, with nil in the other places that it spans. It returns nil
// for a table that would be mostly padding.
func layOut(all [][]*Node) (grid [][]*Node) {
	cells := 0
	for _, row := range all {
		cells += len(row)
	}
	var takenUntil []int // for each column, the first row that no cell above reaches
	for i, row := range all {
		var places []*Node
		for _, cell := range row {
			for len(places) < len(takenUntil) && takenUntil[len(places)] > i {
				places = append(places, nil)
			}
			column := len(places)
			places = append(append(places, cell), make([]*Node, span(cell, "colspan")-1)...)
			takenUntil = append(takenUntil, make([]int, max(0, len(places)-len(takenUntil)))...)
			for ; column < len(places); column++ {
				takenUntil[column] = i + span(cell, "rowspan")
			}
			if len(takenUntil)*len(all) > maxPadding*cells {
				return nil
			}
		}
		grid = append(grid, places)
	}
	return grid
}

func span(cell *Node, name string) int {
	value := cell.Attribute(name)
	if value == "" {
		return 1
	}
	count, _ := strconv.Atoi(value)
	return min(max(count, 1), maxSpan)
}

// cell returns a cell's content on one line.
func (w *markdownWriter) cell(cell *Node) string {
	w.flat++
	w.children(cell)
	w.flat--
	return strings.ReplaceAll(strings.ReplaceAll(w.takeLine(), "|", `\|`), "\n", "<br>")
}

func (w *markdownWriter) tableInTags(all [][]*Node) {
	tags := "<table>"
	for _, row := range all {
		tags += "<tr>"
		for _, cell := range row {
			tags += "<" + cell.Tag.String()
			for _, name := range []string{"colspan", "rowspan"} {
				if span(cell, name) > 1 {
					tags += " " + name + `="` + strconv.Itoa(span(cell, name)) + `"`
				}
			}
			w.block(tags + ">")
			w.children(cell)
			w.paragraph()
			tags = "</" + cell.Tag.String() + ">"
		}
		tags += "</tr>"
	}
	w.block(tags + "</table>")
}
