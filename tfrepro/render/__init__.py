"""Results as text, Markdown and HTML. What a script said always stays text."""
