site_name: ragkit
site_description: Answers from your documents, with citations that code has checked.
strict: true
use_directory_urls: false
exclude_docs: /tools/
hooks: [docs/tools/site_hooks.py]
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn
theme:
  name: material
  font: false
  features: [navigation.sections, navigation.indexes, content.code.copy]
markdown_extensions:
  - pymdownx.superfences
  - toc: {permalink: true, toc_depth: 2}
nav:
  - README.md
  - tutorial.md
  - Asking:
      - guides/answers.md
      - guides/spreadsheets.md
      - guides/searching.md
      - guides/whole-folders.md
      - guides/memory.md
      - guides/command-line.md
  - Bringing documents:
      - guides/loading.md
      - guides/pdf.md
      - guides/tables.md
      - guides/adding-documents.md
      - guides/splitting.md
      - guides/languages.md
      - guides/models.md
  - Using a language model:
      - guides/local-model.md
      - guides/language-models.md
      - guides/chains.md
      - guides/agents.md
      - guides/tools.md
      - guides/pipes.md
      - guides/prompts.md
      - guides/parsers.md
  - Sharing:
      - guides/web-page.md
      - guides/server.md
      - guides/mcp.md
      - guides/langchain.md
  - Growing:
      - guides/scaling.md
      - guides/postgresql.md
      - guides/ray.md
  - Measuring:
      - guides/evaluation.md
      - guides/judging.md
  - How it works:
      - how-it-works/overview.md
      - how-it-works/index-storage.md
      - how-it-works/benchmarks.md
  - Reference:
      - Python API:
          - reference/api/README.md
          - reference/api/ragkit.md
          - reference/api/loaders.md
          - reference/api/embeddings.md
          - reference/api/indexes.md
          - reference/api/retrievers.md
          - reference/api/llms.md
          - reference/api/prompts.md
          - reference/api/parsers.md
          - reference/api/memory.md
          - reference/api/chains.md
          - reference/api/tools.md
          - reference/api/agents.md
          - reference/api/evaluation.md
          - reference/api/server.md
          - reference/api/langchain.md
          - reference/api/events.md
          - reference/api/testing.md
      - reference/commands.md
      - reference/index-format.md
      - reference/development.md
