#!lua
-- needs: graph
-- Add, remove or only try an edge. Returns the cycle that it would close, and then adds nothing.

local key, blocker = current(request.issue), current(request.blocker)
if request.action == 'remove' then
  remove_edge(key, blocker)
  return 'null'
end
local path = cycle(key, blocker)
if not path and request.action == 'add' then
  set(key, 'owned', 1)
  retain(key)
  add_edge(key, blocker)
end
return cjson.encode(path or cjson.null)
