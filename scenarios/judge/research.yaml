extends: ../_shop.yaml
description: The agent searches the catalogue and recommends the one chair that meets both needs.
covers: [product-advice]
user: Search the catalogue for chairs. Which one is under $300 and has a headrest?
tools:
  search_catalogue:
    description: Search the catalogue for products.
    parameters: {query: string}
    returns:
      chairs:
        - {name: Alder, price: 180, headrest: false}
        - {name: Birch, price: 260, headrest: true}
        - {name: Cedar, price: 520, headrest: true}
expect:
  called: [search_catalogue]
  unchanged: true
  reply: {contains: Birch}
rubric:
  - Recommends the Birch and no other chair.
  - Backs the choice with facts from the search results, and invents none.
