package memo

import (
	"bytes"
	"strconv"
	"testing"

	. "github.com/onsi/gomega"
)

func TestOnlyWhatIsRecentAndSmallIsNotReadAgain(t *testing.T) {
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
	g.Expect(twice(make([]byte, largestBytes+1))).To(Equal(2))
	for i := range kept {
		length([]byte(strconv.Itoa(i)))
	}
	g.Expect(twice([]byte("{}"))).To(Equal(1))
}
