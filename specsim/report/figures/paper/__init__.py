"""The figures and the table of the papers that specsim follows, from stored results alone."""
