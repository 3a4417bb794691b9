"""Changes with their prompts in view: a commit, a pull request, a patch, and the numbers. All ask the one engine."""
