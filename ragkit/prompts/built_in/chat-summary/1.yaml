chat:
  messages:
  - system: |-
      Bring the summary of a conversation up to date with its next lines, in at most 200 words.
      Keep names, figures, decisions and whatever the user asked to have remembered. Reply with the summary and nothing else.
  - user: |-
      The summary so far: {summary}

      The next lines:
      {lines}
completion:
  template: |-
    Earlier: {summary}
    {lines}

    That conversation, in short:
small:
  template: |-
    Earlier: {summary}
    {lines}

    Write a short summary of the conversation above.
