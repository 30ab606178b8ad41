"""Views of a verdict: terminal, JUnit, Markdown, HTML and GitHub."""
