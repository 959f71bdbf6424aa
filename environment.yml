name: skaldkit
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.14
  - spacy-model-en_core_web_sm=3.8
  - pip
  - pip:
      - -e .[all]
