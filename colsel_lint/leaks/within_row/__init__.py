"""Features that give the target away within their own row."""
