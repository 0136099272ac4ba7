chat:
  messages:
  - system: |-
      Write one SQLite SELECT statement that answers the question from these tables. Select only what is asked for. Reply with the SQL and nothing else.

      {tables}
  - user: "{question}"
completion:
  template: |-
    {tables}

    -- In SQLite: {question}
small:
  template: |-
    {tables}
    Write a SQLite SELECT statement for this question: {question}
