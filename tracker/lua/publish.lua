#!lua flags=allow-oom
-- Add an event to the log.

publish(request)
return 'null'
