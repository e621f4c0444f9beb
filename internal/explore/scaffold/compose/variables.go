package compose

import (
	"fmt"
	"maps"
	"path"
	"regexp"
	"strings"

	"github.com/joho/godotenv"
)

// loneName matches a line that passes a variable on from the shell.
var loneName = regexp.MustCompile(`(?m)^[ \t]*\w+[ \t]*$`)

// ReadEnv reads a file of variables over its committed example, since a fresh clone has only that.
// The file is often private, so its secrets are replaced by made-up ones.
func ReadEnv(files Files, file string) (Environment, error) {
	env := Environment{}
	for _, example := range examplesOf(file) {
		if text := files(example); text != "" {
			var err error
			if env, err = parseEnv(example, text); err != nil {
				return nil, err
			}
			break
		}
	}
	own, err := parseEnv(file, files(file))
	for name, value := range own {
		if value != env[name] {
			own[name] = withoutSecret(name, value)
		}
	}
	maps.Copy(env, own)
	return env, err
}

func examplesOf(file string) (examples []string) {
	dir, name := path.Split(file)
	for _, word := range []string{"example", "sample", "template", "dist", "defaults"} {
		examples = append(examples, file+"."+word, file+"-"+word, file+"_"+word, dir+word+name, dir+"."+word+name, dir+strings.TrimPrefix(name, ".")+"."+word)
	}
	return examples
}

func parseEnv(file, text string) (Environment, error) {
	env, err := godotenv.Unmarshal(loneName.ReplaceAllString(text, ""))
	if err != nil { // The library's error quotes the rest of the file, secrets and all.
		lines := strings.SplitAfter(loneName.ReplaceAllString(text, ""), "\n")
		good := len(lines) - 1
		for ; good > 0; good-- {
			if _, err := godotenv.Unmarshal(strings.Join(lines[:good], "")); err == nil {
				break
			}
		}
		return nil, fmt.Errorf("%s:%d: expected NAME=VALUE", file, good+1)
	}
	return env, nil
}

var (
	secretName  = regexp.MustCompile(`(?i)(secret|token|pass(word|wd|phrase)?|pwd|key|salt|credentials?)(_base|_hex|_base64)?$`)
	urlPassword = regexp.MustCompile(`(://[^:/@\s]*:)[^@\s]+@|(://)[^:/@\s]+@`)
)

// IsSecret reports whether a variable's name says that it holds a secret.
func IsSecret(name string) bool { return secretName.MatchString(name) }

// MadeUpSecret returns one of a length, since programs often check that. It is also hex, and base64.
func MadeUpSecret(length int) string { return strings.Repeat("ab12", length/4+1)[:length] }

func withoutSecret(name, value string) string {
	if IsSecret(name) && value != "true" && value != "false" {
		return MadeUpSecret(len(value))
	}
	return urlPassword.ReplaceAllString(value, "${1}${2}made-up@")
}

var use = regexp.MustCompile(`^\$(?:\$|([A-Za-z_]\w*)|\{(\w+)(:?[-+?])?)`)

// Expand replaces $NAME and ${NAME}, with Compose's defaults and alternatives. One that is required and unset is empty.
func Expand(text string, variables Environment) string {
	var out strings.Builder
	for {
		before, _, found := strings.Cut(text, "$")
		out.WriteString(before)
		if !found {
			return out.String()
		}
		text = text[len(before):]
		m := use.FindStringSubmatch(text)
		switch end := closingBrace(text); {
		case m != nil && m[1] != "":
			out.WriteString(valueOf(m[1], "", "", variables))
			text = text[len(m[0]):]
		case m != nil && m[2] != "" && end > 0:
			out.WriteString(valueOf(m[2], m[3], text[len(m[0]):end], variables))
			text = text[end+1:]
		default:
			out.WriteByte('$')
			text = strings.TrimPrefix(text[1:], "$")
		}
	}
}

func valueOf(name, operator, operand string, variables Environment) string {
	value, isSet := variables[name]
	if name == "PWD" && !isSet {
		return "."
	}
	isSet = isSet && (value != "" || !strings.HasPrefix(operator, ":"))
	operator = strings.TrimPrefix(operator, ":")
	switch {
	case operator == "-" && !isSet, operator == "+" && isSet:
		return Expand(operand, variables)
	}
	return value
}

// closingBrace returns the index of the one that closes the first, or -1.
func closingBrace(text string) int {
	open := 0
	for i, c := range text {
		switch c {
		case '{':
			open++
		case '}':
			if open--; open == 0 {
				return i
			}
		}
	}
	return -1
}
