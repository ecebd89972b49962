# Review one of Drydock's pull requests, and its agent adds a commit.
integration: github
preset: review
