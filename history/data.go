package history

// DataClient makes the calls of a config's key data, which have no store. A
// write's input is its value, and a read's output is the list of values.
const DataClient, DataWrite, DataRead = "data", "write", "read"
