"""The solvers. Each proposes rules of one form over the features; none judges its own."""
