name: Publish the book

on:
  push:
    branches: [main]
  workflow_dispatch:

permissions:
  contents: write

concurrency:
  group: pages
  cancel-in-progress: true

jobs:
  publish:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - name: Build
        run: make book OPTIONS="--pdf --repository $GITHUB_SERVER_URL/$GITHUB_REPOSITORY"
      # A branch rather than an artifact, because Binder and Colab read the notebooks from git.
      - name: Push to gh-pages
        run: |
          git config user.name "$GITHUB_ACTOR"
          git config user.email "$GITHUB_ACTOR@users.noreply.github.com"
          git fetch --depth=1 origin gh-pages:gh-pages || echo "This is the first publication."
          pipx run ghp-import --no-jekyll --push _build/html
