"""The papers' experiments, each of which sets a published figure beside a measured one."""
