#!lua flags=no-writes
-- needs: graph
-- All that is known of one issue.

local function members(kind, key)
  local found = call('SMEMBERS', 'lh:' .. kind .. ':' .. key)
  table.sort(found)
  return list(found)
end

local key = current(request)
local issue = fields('lh:issue:' .. key, 'agent', 'since', 'state', 'title', 'parent', 'parked', 'parked_detail', 'admitted', 'seen')
issue.key, issue.since = key, tonumber(issue.since)
issue.held = get(key, 'held') ~= nil
issue.backlog = call('SISMEMBER', 'lh:backlog', key) == 1
issue.blockers, issue.dependents = members('blockers', key), members('dependents', key)
issue.children, issue.open_children = members('children', key), members('open-children', key)
issue.open_blockers, issue.waiting = list(open_blockers(key)), members('waiting', key)
for _, blocker in ipairs(issue.open_blockers or NONE) do
  if not get(blocker, 'state') then
    issue.unknown_blockers = issue.unknown_blockers or {}
    table.insert(issue.unknown_blockers, blocker)
  end
end
for _, agent in ipairs(issue.waiting or NONE) do
  if call('HEXISTS', 'lh:working:' .. agent, key) == 1 then issue.running = agent end
end
return cjson.encode(issue)
