package requests

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

func told(found []Request) (lines []string) {
	for _, r := range found {
		lines = append(lines, strings.Join(strings.Fields(fmt.Sprint(r, " ", r.Body, " ", r.Header.Get("Authorization"))), " "))
	}
	return lines
}

func TestCurlCommands(t *testing.T) {
	for page, want := range map[string][]string{
		"curl -i localhost:8080/a?b=1 # lists":                            {"GET /a?b=1"},
		"Run `curl -XDELETE \"$URL/a/<id>\"` and see.":                    {"DELETE /a/1"},
		"ID=$(curl -s --json @order.json ${BASE}/a | jq .id)":             {`POST /a {"n": 1}`},
		"curl --request PUT \\\n --url http://0.0.0.0/a/:name -d 'b=1'":   {"PUT /a/sample b=1"},
		"curl -G :80/a --data-urlencode 'q=b c' -u a:b":                   {"GET /a?q=b+c Basic YTpi"},
		`curl localhost/a -H "Authorization: Bearer $TOKEN"`:              {"GET /a"},
		"curl -F file=@a.png localhost/a\ncurl -L https://example.com/a":  nil,
		"curl -d @missing.json localhost/a\ncurl is needed\ncurl 'open/a": nil,
	} {
		files := map[string]string{"README.md": page, "order.json": `{"n": 1}`}
		NewWithT(t).Expect(told(InPage("README.md", func(file string) string { return files[file] }))).To(Equal(want), page)
	}
}

func TestAnHTTPFile(t *testing.T) {
	const file = `@host = localhost:3000
@base = http://{{host}}/v1
### Make one
# @name make
POST {{base}}/a HTTP/1.1
Authorization: Bearer abc

{"n": 1}

> {% client.log("a") %}
###
{{base}}/a
  ?page=2
###
GET https://example.com/a
`
	NewWithT(t).Expect(told(InHTTPFile("a.http", func(string) string { return file }))).To(Equal([]string{`POST /v1/a {"n": 1} Bearer abc`, "GET /v1/a?page=2"}))
}

func TestAWorkloadEndsWithItsReads(t *testing.T) {
	var found []Request
	for _, line := range []string{"GET /a", "DELETE /a/1", "GET /metrics", "GET /a/1", "POST /a", "GET /a"} {
		method, path, _ := strings.Cut(line, " ")
		found = append(found, Request{Method: method, Path: path})
	}
	NewWithT(t).Expect(told(Arrange(found))).To(Equal([]string{"POST /a", "GET /a/1", "DELETE /a/1", "GET /a"}))
}
