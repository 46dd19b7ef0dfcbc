package diagnose

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"golang.org/x/text/width"

	"github.com/tokenroof/tokenroof/internal/fault"
)

// A pastedLine is a line without its colours and its prefix.
type pastedLine struct {
	text  string
	width int // on the screen, with the prefix
}

// textOf gives a paste as the tool printed it, without what a terminal, a mail or
// a log did to it. Every line keeps its number.
func textOf(paste []byte) (string, error) {
	if len(paste) > MaxBytes {
		return "", fault.New(fault.KindTooLarge, "body", "a benchmark is at most %d MiB; paste its results without the log or each request's details", MaxBytes>>20)
	}
	decoded, _, _ := transform.Bytes(transform.Chain(unicode.BOMOverride(unicode.UTF8.NewDecoder()), width.Fold), paste)
	var lines []pastedLine
	for line := range strings.SplitSeq(strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n", "\u00a0", " ").Replace(string(decoded)), "\n") {
		if len(lines) == maxLines {
			return "", fault.New(fault.KindTooLarge, "body", "a benchmark has at most %d lines; paste its results without the log", maxLines)
		}
		line = withoutColour(outOfDockerLog(line))
		lines = append(lines, pastedLine{line, utf8.RuneCountInString(line)})
	}
	stripPrefixes(lines)
	return unwrap(lines), nil
}

// outOfDockerLog reads a line of the file that Docker's json-file driver keeps.
func outOfDockerLog(line string) string {
	var entry struct{ Log string }
	if !strings.HasPrefix(line, `{"log":`) || json.Unmarshal([]byte(line), &entry) != nil {
		return line
	}
	return strings.Trim(entry.Log, "\r\n")
}

// spelledColour is a colour code whose escape a pager or a log has spelled out or dropped.
var spelledColour = regexp.MustCompile(`(\^\[|#033|\\033|\\x1b|␛|←)?\[[0-9;]+m`)

func withoutColour(line string) string {
	if strings.ContainsRune(line, ansi.ESC) {
		return ansi.Strip(line)
	}
	if len(line) <= maxLineBytes && strings.Contains(line, "[") && strings.Contains(line, "m") {
		return spelledColour.ReplaceAllString(line, "")
	}
	return line
}

var (
	quoteMarks = regexp.MustCompile(`^[ \t]*(> ?)+`)
	// outputStart matches where a line that a benchmark prints is sure to begin.
	outputStart = regexp.MustCompile(`(?i)\|\s*(model|pp)\s*\||"?\b(build_commit|cpu_info)"?[,;]|\{ ?"\w+" ?:|` +
		`"(avg_ts|speed_tg|total_input_tokens)": [\d.]+,$|\bNamespace\(|\bSuccessful requests:`)
	outputStartHints = []string{"model", "PP", "build_commit", "cpu_info", `"`, "Namespace(", "Successful requests"}
	prefixPiece      = regexp.MustCompile(`\s*\d+\b|[[:alnum:]]*\d[[:alnum:]]*|\s+|.`)
)

// stripPrefixes learns what a log or a quotation put before the lines whose start is
// known, and takes the like off every line. So no format of log has to be listed.
func stripPrefixes(lines []pastedLine) {
	const mostTries, mostPrefixBytes, nearby = 16, 200, 12
	var shapes []*regexp.Regexp
	tries := 0
	for i := range lines {
		lines[i].text = withoutPrefix(lines[i].text, quoteMarks)
	}
	for i := 0; i < len(lines) && tries < mostTries; i++ {
		prefix := prefixOf(strings.ToValidUTF8(lines[i].text[:min(len(lines[i].text), mostPrefixBytes)], ""))
		if prefix == "" || withoutPrefix(lines[i].text, shapes...) != lines[i].text {
			continue
		}
		if i > 0 && strings.HasSuffix(strings.TrimRight(lines[i-1].text, ": "), `"`) && strings.Trim(prefix, ": ") == "" {
			continue // the rest of a wrapped field
		}
		tries++
		// What no neighbour shares is part of the line.
		shape := shapeOf(prefix)
		neighbours := slices.Concat(lines[max(0, i-nearby):i], lines[i+1:min(len(lines), i+1+nearby)])
		if slices.ContainsFunc(neighbours, func(l pastedLine) bool { return shape.MatchString(l.text) }) {
			shapes = append(shapes, shape)
		}
	}
	for i := range lines {
		lines[i].text = withoutPrefix(lines[i].text, shapes...)
	}
}

// prefixOf is empty too where earlier cells or fields precede the known ones.
func prefixOf(line string) string {
	if !slices.ContainsFunc(outputStartHints, func(hint string) bool { return strings.Contains(line, hint) }) {
		return ""
	}
	at := outputStart.FindStringIndex(line)
	if at == nil {
		return ""
	}
	prefix := line[:at[0]]
	bare := strings.TrimSpace(prefix)
	if strings.HasPrefix(bare, "|") || strings.Contains(bare, `"`) || strings.HasSuffix(bare, ",") || strings.HasSuffix(bare, ";") {
		return ""
	}
	return prefix
}

// shapeOf matches a prefix with any other numbers in it, such as a later time.
func shapeOf(prefix string) *regexp.Regexp {
	bare := strings.TrimRight(prefix, " \t")
	pattern := prefixPiece.ReplaceAllStringFunc(bare, func(piece string) string {
		switch word := strings.TrimSpace(piece); {
		case word == "":
			return `\s+`
		case strings.Trim(word, "0123456789") == "":
			return `\s*\d+`
		case strings.ContainsAny(word, "0123456789"):
			return `[[:alnum:]]+`
		}
		return regexp.QuoteMeta(piece)
	})
	if gap := len(prefix) - len(bare); gap > 0 {
		pattern += fmt.Sprintf(`([ \t]{1,%d}|$)`, gap)
	}
	return regexp.MustCompile("^" + pattern)
}

// withoutPrefix takes off the longest of the shapes that the line starts with.
func withoutPrefix(line string, shapes ...*regexp.Regexp) string {
	longest := 0
	for _, shape := range shapes {
		longest = max(longest, len(shape.FindString(line)))
	}
	return line[longest:]
}
