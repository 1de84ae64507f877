"""The typed values that are made from columns for the solvers to build on."""
