package cause

// For tests that import the patterns, which import this package.
var Races, Remedies = races, remedies
