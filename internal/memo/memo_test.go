package memo

import (
	"bytes"
	"strconv"
	"testing"

	. "github.com/onsi/gomega"
)

func TestOnlyWhatIsRecentIsNotReadAgain(t *testing.T) {
	g, reads := NewWithT(t), 0
	length := Of(func(data []byte) int {
		reads++
		return len(data)
	})
	twice := func(data []byte) int {
		before := reads
		g.Expect([]int{length(data), length(bytes.Clone(data))}).To(HaveEach(len(data)))
		return reads - before
	}
	g.Expect(twice([]byte("{}"))).To(Equal(1))
	g.Expect(twice(make([]byte, largeBytes+1))).To(Equal(1))
	for i := range keptSmall {
		length([]byte(strconv.Itoa(i)))
	}
	g.Expect(twice([]byte("{}"))).To(Equal(1))
	g.Expect(twice(make([]byte, largeBytes+1))).To(BeZero(), "small ones do not push a large one out")
}
