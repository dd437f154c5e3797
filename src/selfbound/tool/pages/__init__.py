"""The page that explains a certificate."""
