"""Controls that are joined to the state and serve more than one page, or are a page's larger parts."""
