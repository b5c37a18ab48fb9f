"""Each gives a log-likelihood for every row, from a vector of parameters."""
