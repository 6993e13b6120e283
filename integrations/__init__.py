"""The PM tools: one protocol, and one folder for each tool. Knows no org chart and no inbox."""
