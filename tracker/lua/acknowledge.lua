#!lua flags=allow-oom
-- needs: lanes
-- Remove entries, claimed or not. A lane's lease ends with the last entry that was claimed under it.

local agent, removed = request.agent, 0
for _, id in ipairs(request.ids) do
  local entry = read_entry(agent, id)
  if entry then
    local name = lane(agent, entry.issue)
    local was_claimed = call('HDEL', 'lh:turn:' .. name, 'claimed ' .. id) == 1
    remove_entry(agent, entry.issue, id)
    if was_claimed and call('EXISTS', 'lh:turn:' .. name) == 0 then end_lease(agent, entry.issue) end
    removed = removed + 1
  end
end
return tostring(removed)
