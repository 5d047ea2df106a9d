--- One thing's share of a view's checksum.
return function(thing)
  local at = thing.at
  return math.floor((at.x + 3 * at.y + 5 * at.z + 7 * thing.yaw) * 100 + 0.5) * thing.id
end
