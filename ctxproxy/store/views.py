"""SQL views, for reading the store with Datasette or sqlite3."""

_BRANCH = """WITH RECURSIVE branch(session, id) AS (
  SELECT id, head FROM sessions
  UNION SELECT branch.session, parent FROM nodes JOIN branch USING (id)
)"""

VIEWS: dict[str, str] = {
    "v_sessions": """
SELECT s.id AS session, s.name, s.agent, s.model, s.workspace AS dir, datetime(s.updated, 'unixepoch') AS updated,
  coalesce((SELECT turn FROM nodes WHERE id = s.head), 0) AS turns, count(f.id) AS calls,
  sum(f.input_tokens) AS input_tokens, sum(f.cache_read_tokens) AS cache_read_tokens,
  sum(f.output_tokens) AS output_tokens, s.forked_from
FROM sessions s LEFT JOIN nodes n ON n.session = s.id LEFT JOIN frames f ON f.id = n.id
GROUP BY s.id ORDER BY s.updated DESC""",
    "v_turns": f"""
{_BRANCH}
SELECT b.session, n.turn, max(CASE n.step WHEN 1 THEN n.text END) AS prompt,
  datetime(min(n.time), 'unixepoch') AS time, count(f.id) AS steps, max(f.context_tokens) AS context_tokens,
  sum(f.output_tokens) AS output_tokens, max(CASE n.step WHEN 1 THEN n.id END) AS frame
FROM branch b JOIN nodes n ON n.id = b.id LEFT JOIN frames f ON f.id = n.id
WHERE n.kind IN ('main', 'unseen')
GROUP BY b.session, n.turn ORDER BY min(n.seq) DESC""",
    "v_frames": f"""
{_BRANCH}
SELECT n.id AS frame, n.session,
  CASE WHEN n.kind = 'main' AND n.id IN (SELECT id FROM branch) THEN n.turn || '.' || n.step END AS ref,
  n.kind, datetime(n.time, 'unixepoch') AS time, round(f.ended - n.time, 2) AS seconds, f.model, f.status,
  f.input_tokens, f.cache_read_tokens, f.output_tokens, json_array_length(f.tool_calls) AS tool_calls,
  f.spliced, f.error
FROM nodes n JOIN frames f ON f.id = n.id ORDER BY n.seq DESC""",
    "v_tool_calls": """
SELECT n.id AS frame, n.session, datetime(n.time, 'unixepoch') AS time,
  json_extract(c.value, '$.name') AS tool, json_extract(c.value, '$.target') AS target
FROM nodes n JOIN frames f ON f.id = n.id, json_each(f.tool_calls) c ORDER BY n.seq DESC, c.key""",
    "v_outputs": """
SELECT o.step AS frame, n.session, o.tool, o.target, o.tokens, o.measured
FROM outputs o JOIN nodes n ON n.id = o.step ORDER BY o.tokens DESC""",
    "v_daily_usage": """
SELECT date(n.time, 'unixepoch') AS day, n.agent, f.model, count(*) AS calls, sum(f.input_tokens) AS input_tokens,
  sum(f.cache_read_tokens) AS cache_read_tokens, sum(f.output_tokens) AS output_tokens
FROM nodes n JOIN frames f ON f.id = n.id WHERE n.kind != 'local' AND f.proxy != 'imported'
GROUP BY day, n.agent, f.model ORDER BY day DESC, input_tokens DESC""",
}
