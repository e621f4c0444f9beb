package reach

// Set has some spots of a program, by their indexes. The zero value is empty.
type Set []byte

// Has reports whether a spot is among them.
func (s Set) Has(spot int) bool { return spot/8 < len(s) && s[spot/8]&(1<<(spot%8)) != 0 }

// Put adds one.
func (s *Set) Put(spot int) {
	s.grow(spot/8 + 1)
	(*s)[spot/8] |= 1 << (spot % 8)
}

// Add takes in another, and reports whether that had any which it lacked.
func (s *Set) Add(other Set) (grew bool) {
	s.grow(len(other))
	for i, bits := range other {
		grew = grew || bits&^(*s)[i] != 0
		(*s)[i] |= bits
	}
	return grew
}

// Meets reports whether they have a spot in common.
func (s Set) Meets(other Set) bool {
	for i := range min(len(s), len(other)) {
		if s[i]&other[i] != 0 {
			return true
		}
	}
	return false
}

func (s *Set) grow(length int) { *s = append(*s, make(Set, max(0, length-len(*s)))...) }
