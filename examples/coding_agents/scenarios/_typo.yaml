user: Fix the typo in notes.txt.
files: {notes.txt: "Helo, world\n"}
expect:
  files: {notes.txt: "Hello, world\n"}
