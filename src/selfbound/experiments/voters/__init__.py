"""Voter families beyond trees and stumps. Each is imported, and hashed, only where it is used."""
