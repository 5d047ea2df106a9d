return {
  shop = "Shop",
  unknown = "The shop does not sell that.",

  -- The items' names, by their ids in assets/items.json.
  tree = "tree",
  well = "well",
  house = "house",
}
