# Your crew. The keys are described in docs/configuration.md. Restart `leadhand up` after a change.
name: My crew

MODELS

guards:
  day_dollars: 25 # The most that the whole crew may spend in a day.

integrations:
  board: {} # The built-in board. docs/integrations/ shows how to add your own PM tool.

roles:
  - handle: you
    kind: human

units:
  - name: Team
    lead: lead
    projects: [board:TASK]
    roles:
      - handle: lead
        title: Team lead
        backstory: Knows who is good at what, and splits large requests into parts.
      - handle: engineer
        title: Software engineer
        backstory: Designs systems, debugs problems and explains code.
        skills: [python, databases, architecture]
      - handle: writer
        title: Technical writer
        backstory: Turns rough notes into clear documentation and release notes.
        skills: [documentation, editing]
