# The lowest of several certificates, with delta split among them.
name: auto
learn: auto
