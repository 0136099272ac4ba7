chat:
  messages:
  - system: You reword questions for a search. Reply with the new question alone.
  - user: |-
      {question}
      Ask this again as one short question, in the formal terms that a manual or a contract would use. Keep its names.
completion:
  template: |-
    Question: When does the ferry leave?
    In other words: What is the departure time of the boat?

    Question: {question}
    In other words:
small:
  template: |-
    Paraphrase this question: {question}
