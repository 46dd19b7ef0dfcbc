package diagnose

import (
	"regexp"
	"slices"
	"strings"
)

// mostPieces is how many lines a wrapped one may have become, unless it is JSON or a list of arguments.
const mostPieces = 32

var (
	headerPiece = map[rune]*regexp.Regexp{'|': regexp.MustCompile(`^[A-Za-z_/ |]*\|[A-Za-z_/ |]*$`), ',': regexp.MustCompile(`^[a-z_,]+$`)}
	headerStart = regexp.MustCompile(`(?i)^(\|\s*(model|pp)\s*\||(build_commit|cpu_info),)`)
	jsonField   = regexp.MustCompile(`^"\w+": `)
)

// An unwrapper joins the lines that a terminal or a mail broke. It goes by what a
// whole line looks like, since the width is not known, and leaves alone what never becomes whole.
type unwrapper struct {
	separator rune   // of the last header, and 0 before one
	cells     int    // the separators of that header
	before    string // the line before the one in hand
}

// unwrap leaves an empty line for each that it has joined to the one before.
func unwrap(lines []pastedLine) string {
	var u unwrapper
	var wholes [][]pastedLine
	for len(lines) > 0 {
		count := max(1, u.pieces(lines))
		wholes = append(wholes, lines[:count])
		u.before, lines = lines[count-1].text, lines[count:]
	}
	m := margin{atWords: slices.ContainsFunc(wholes, isRagged), known: map[string]bool{}}
	var text strings.Builder
	for _, pieces := range wholes {
		text.WriteString(m.join(pieces))
		text.WriteString(strings.Repeat("\n", len(pieces)))
	}
	return text.String()
}

// joined is enough to tell what kind of line the pieces make.
func joined(pieces []pastedLine) string { return new(margin).join(pieces) }

// pieces is how many of the lines make the first one whole, or 0.
func (u *unwrapper) pieces(lines []pastedLine) int {
	near := lines[:min(len(lines), mostPieces)]
	if count := u.header(near); count > 0 {
		return count
	}
	switch first := strings.TrimSpace(lines[0].text); {
	case u.separator == '|' && strings.HasPrefix(first, "|"), u.separator == ',' && strings.HasPrefix(first, `"`):
		return u.row(near)
	case startsObject(u.before, lines[0].text):
		return untilClosed(lines, '"', startsObject)
	case jsonField.MatchString(first):
		return untilClosed(near, '"', func(_, next string) bool { return jsonField.MatchString(strings.TrimSpace(next)) })
	case strings.Contains(first, "Namespace("):
		return untilClosed(lines, '\'', func(_, next string) bool { return strings.Contains(next, "Namespace(") })
	case strings.Contains(first, "n_kv_max = "):
		for count := 1; count <= min(len(near), 6); count++ {
			if strings.Contains(joined(near[:count]), "n_threads_batch") {
				return count
			}
		}
	}
	return 0
}

// startsObject is false of an object that is the value of a field on the line before.
func startsObject(before, line string) bool {
	return strings.HasPrefix(strings.TrimLeft(line, "["), `{"`) && !strings.HasSuffix(strings.TrimSpace(before), `":`)
}

func (u *unwrapper) header(lines []pastedLine) int {
	first, separator := strings.TrimSpace(lines[0].text), ','
	if strings.HasPrefix(first, "|") {
		separator = '|'
	}
	if !strings.ContainsRune(first, separator) || len(first) > maxLineBytes || !headerPiece[separator].MatchString(first) {
		return 0
	}
	count := 1
	for headerStart.MatchString(first) && count < len(lines) &&
		headerPiece[separator].MatchString(lines[count].text) && !headerStart.MatchString(lines[count].text) {
		count++
	}
	whole := joined(lines[:count])
	if names, _ := asHeader(whole); names == nil {
		return 0
	}
	u.separator, u.cells = separator, strings.Count(whole, string(separator))
	return count
}

// row looks for the line with which there are as many separators as in the header.
func (u *unwrapper) row(lines []pastedLine) int {
	separators, quoted := 0, false
	for i, line := range lines {
		text := strings.TrimSpace(line.text)
		if text == "" || u.separator == '|' && !strings.Contains(text, "|") {
			return 0
		}
		for _, r := range text {
			if r == '"' && u.separator == ',' {
				quoted = !quoted
			} else if r == u.separator && !quoted {
				separators++
			}
		}
		switch {
		case separators > u.cells:
			return 0
		case separators == u.cells && !quoted && !strings.HasSuffix(text, ","):
			return i + 1
		}
	}
	return 0
}

// untilClosed looks for the line that closes every bracket and quote, before another of the kind starts.
func untilClosed(lines []pastedLine, quote rune, startsAnother func(before, line string) bool) int {
	depth, quoted, escaped := 0, false, false
	for i, line := range lines {
		if i > 0 && startsAnother(lines[i-1].text, line.text) {
			return 0
		}
		for _, r := range line.text {
			switch {
			case escaped:
				escaped = false
			case quoted:
				quoted, escaped = r != quote, r == '\\'
			case r == quote:
				quoted = true
			case strings.ContainsRune("{[(", r):
				depth++
			case strings.ContainsRune("}])", r):
				depth--
			}
		}
		if depth <= 0 && !quoted {
			return i + 1
		}
	}
	return 0
}
