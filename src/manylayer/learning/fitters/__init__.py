"""One fitter for each kind of unit. A fitter takes a `Task` and yields rules worth judging."""
