package diagnose

import (
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

// A margin puts back the spaces that were dropped where a paste's lines were broken.
// A piece narrower than the rest lost one. One that reaches the margin may have,
// which matters only inside a quoted name.
type margin struct {
	atWords bool            // the paste was broken between words, and not at a column
	known   map[string]bool // whether the catalog has a name; nil asks it nothing
}

var endsInHyphen = regexp.MustCompile(`\w-$`)

func widest(pieces []pastedLine) int {
	return slices.MaxFunc(pieces, func(a, b pastedLine) int { return a.width - b.width }).width
}

// The cells of Markdown need no spaces, and their ± makes widths unsure.
func isMarkdown(pieces []pastedLine) bool { return strings.HasPrefix(pieces[0].text, "|") }

// isRagged reports whether a piece falls short by more than a dropped space. Beyond ASCII, widths are unsure.
func isRagged(pieces []pastedLine) bool {
	width := widest(pieces)
	return !isMarkdown(pieces) && slices.ContainsFunc(pieces[:len(pieces)-1], func(p pastedLine) bool {
		return p.width < width-1 && utf8.RuneCountInString(p.text) == len(p.text)
	})
}

func (m *margin) join(pieces []pastedLine) string {
	if len(pieces) == 1 {
		return pieces[0].text
	}
	var line strings.Builder
	width, quoted := widest(pieces), false
	for i, p := range pieces {
		line.WriteString(p.text)
		quoted = quoted != (strings.Count(p.text, `"`)%2 == 1)
		if isMarkdown(pieces) || i == len(pieces)-1 || strings.HasSuffix(p.text, " ") || endsInHyphen.MatchString(p.text) {
			continue
		}
		if p.width < width || quoted && m.lostASpace(p.text, pieces[i+1].text) {
			line.WriteByte(' ')
		}
	}
	return line.String()
}

// lostASpace judges a break inside quotes by the paste's other breaks, or else by which spelling the catalog has.
func (m *margin) lostASpace(before, after string) bool {
	before = before[strings.LastIndex(before, `"`)+1:]
	after, _, _ = strings.Cut(after, `"`)
	switch {
	case before == "" || after == "" || after[0] == ' ':
		return false
	case strings.Contains(before+after, " ") && (m.atWords || strings.HasSuffix(before, ",")):
		return true
	}
	before = before[strings.LastIndex(before, ",")+1:]
	after, _, _ = strings.Cut(after, ",")
	return !m.inCatalog(before+after) && m.inCatalog(before+" "+after)
}

func (m *margin) inCatalog(name string) bool {
	const mostNames, mostBytes = 256, 100
	known, asked := m.known[name]
	if !asked && m.known != nil && len(m.known) < mostNames && len(name) <= mostBytes {
		_, _, known = findCard(strings.TrimSpace(name))
		known = known || record{cells: map[string]string{"cpu_info": name}}.cpuName() != ""
		m.known[name] = known
	}
	return known
}
