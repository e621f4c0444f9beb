package requests

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"strings"

	"github.com/mattn/go-shellwords"
	"github.com/spf13/pflag"
)

var (
	curlStart = regexp.MustCompile("(?m)(^[ \t]*(?:[$>%] +)?|`|\\$\\()curl(?:\\.exe)?[ \t]")
	// lineJoint is that of sh, cmd or PowerShell.
	lineJoint = regexp.MustCompile("(\\\\|[ \t][`^])[ \t]*\n")
	// placeholder would be read as a shell's redirection.
	placeholder = regexp.MustCompile(`([/=:])<([\w-]+)>`)
)

// longestCommand bounds the lines over which a quote may stay open.
const longestCommand = 80

// InPage returns the requests of the curl commands in a page or a script. read returns a file of the project.
func InPage(file string, read func(file string) string) (found []Request) {
	page := placeholder.ReplaceAllString(lineJoint.ReplaceAllString(read(file), " "), "$1{$2}")
	for _, at := range curlStart.FindAllStringSubmatchIndex(page, -1) {
		text := page[at[1]:]
		switch page[at[2]:at[3]] {
		case "`":
			text, _, _ = strings.Cut(text, "`")
		case "$(":
			text, _, _ = strings.Cut(text, ")")
		}
		beside := func(name string) string { return cmp.Or(read(path.Join(path.Dir(file), name)), read(path.Clean(name))) }
		if r, ok := fromCurl(firstCommand(text), beside); ok {
			r.File = file
			found = append(found, r)
		}
	}
	return found
}

// firstCommand returns the words up to the first line end, pipe or comment that is in no quotes.
func firstCommand(text string) []string {
	var command string
	for i, line := range strings.SplitAfterN(text, "\n", longestCommand+1) {
		command += line
		if i == longestCommand {
			break
		}
		parser := shellwords.NewParser()
		parser.ParseComment = true
		if words, err := parser.Parse(command); err == nil {
			return words
		}
	}
	return nil
}

// curlFlags are those that shape a request.
type curlFlags struct {
	*pflag.FlagSet
	method, url, user           string
	headers, data, json, fields []string
	isGet                       bool
}

func parseCurl(words []string) (*curlFlags, error) {
	f := &curlFlags{FlagSet: pflag.NewFlagSet("curl", pflag.ContinueOnError)}
	f.SetOutput(io.Discard)
	f.SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		if name == "data-raw" || name == "data-binary" || name == "data-ascii" {
			name = "data"
		}
		return pflag.NormalizedName(name)
	})
	f.StringVarP(&f.method, "request", "X", "", "")
	f.StringVar(&f.url, "url", "", "")
	f.StringVarP(&f.user, "user", "u", "", "")
	f.StringArrayVarP(&f.headers, "header", "H", nil, "")
	f.StringArrayVarP(&f.data, "data", "d", nil, "")
	f.StringArrayVar(&f.json, "json", nil, "")
	f.StringArrayVar(&f.fields, "data-urlencode", nil, "")
	f.BoolVarP(&f.isGet, "get", "G", false, "")
	for _, flag := range strings.Fields("silent/s show-error/S include/i verbose/v location/L fail/f insecure/k globoff/g fail-with-body/ compressed/ http1.1/") {
		name, letter, _ := strings.Cut(flag, "/")
		f.BoolP(name, letter, false, "")
	}
	for _, flag := range strings.Fields("output/o write-out/w max-time/m user-agent/A cookie/b cookie-jar/c dump-header/D retry/ connect-timeout/") {
		name, letter, _ := strings.Cut(flag, "/")
		f.StringP(name, letter, "", "")
	}
	return f, f.Parse(words) // Any other flag, such as that of an upload, asks for what a step cannot do.
}

func fromCurl(words []string, read func(string) string) (Request, bool) {
	r := Request{Header: http.Header{}}
	f, err := parseCurl(words)
	if err != nil || !r.setURL(cmp.Or(f.url, f.Arg(0))) {
		return r, false
	}
	var parts []string
	for _, part := range append(f.data, f.json...) {
		if name, isFile := strings.CutPrefix(part, "@"); isFile {
			part = strings.TrimSpace(read(name))
			if part == "" {
				return r, false
			}
		}
		parts = append(parts, part)
	}
	for _, field := range f.fields {
		name, value, _ := strings.Cut(field, "=")
		parts = append(parts, name+"="+url.QueryEscape(value))
	}
	r.Method, r.Body = http.MethodGet, strings.Join(parts, "&")
	switch {
	case r.Body == "":
	case f.isGet:
		r.Path, r.Body = r.Path+"?"+strings.ReplaceAll(r.Body, " ", "%20"), ""
	case json.Valid([]byte(r.Body)):
		r.Method = http.MethodPost
		r.Header.Set("Content-Type", "application/json")
	default:
		r.Method = http.MethodPost
		r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	}
	if f.user != "" && !isOpen.MatchString(f.user) {
		r.Header.Set("Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(f.user)))
	}
	for _, header := range f.headers {
		r.addHeader(header)
	}
	r.Method = strings.ToUpper(cmp.Or(f.method, r.Method))
	return r, isMethod.MatchString(r.Method)
}
