package requests

import (
	"testing"

	. "github.com/onsi/gomega"
)

func TestRequestsUseWhatAPostWasTold(t *testing.T) {
	g := NewWithT(t)
	all := []*Request{
		{Method: "POST", Path: "/v1/login"},
		{Method: "POST", Path: "/v1/categories/create"},
		{Method: "POST", Path: "/v1/notes", Body: `{"categoryId": 1, "user_id": 1}`},
		{Method: "PUT", Path: "/v1/category/update/1?page=1"},
		{Method: "GET", Path: "/v1/categories/1/notes/1"},
		{Method: "GET", Path: "/v1/users/1"},
	}
	answers := []Answer{{200, []byte(`{"access_token": "x"}`)}, {201, []byte(`{"data": {"owner": {"id": 3}, "ID": 7}}`)}, {401, []byte(`{"id": 9}`)}}
	g.Expect(Link(all, answers)).To(BeTrue())
	g.Expect(all).To(HaveExactElements(
		HaveField("Keep", map[string]string{"TOKEN": "body.access_token"}),
		HaveField("Keep", map[string]string{"CATEGORIES_ID": "body.data.ID"}),
		And(HaveField("Body", `{"categoryId":"${CATEGORIES_ID}", "user_id": 1}`), HaveField("Header", HaveKeyWithValue("Authorization", []string{"Bearer ${TOKEN}"}))),
		HaveField("Path", "/v1/category/update/${CATEGORIES_ID}?page=1"),
		HaveField("Path", "/v1/categories/${CATEGORIES_ID}/notes/1"),
		And(HaveField("Path", "/v1/users/1"), HaveField("Header", BeEmpty())),
	))
	g.Expect(Link(all, answers)).To(BeFalse())
	g.Expect(all[2].Lacks(all[:2])).To(BeFalse())
	g.Expect(all[2].Lacks(all[1:2])).To(BeTrue())
}
