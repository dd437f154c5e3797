"""Voters: growing trees and stumps, and reading the votes of fitted ensembles."""
