#!lua flags=no-writes
-- needs: lanes
-- An agent's entries on one subject that a turn could take.

return cjson.encode({items = list(runnable(request.agent, request.subject, 200))})
