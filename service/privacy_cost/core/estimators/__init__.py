"""Rates and their covariances, all from `formula.covariance`."""
