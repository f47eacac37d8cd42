-- Format 6: a part says whether it is all that there is of its event, as for a faint one.

ALTER TABLE parts ADD COLUMN faint INTEGER NOT NULL DEFAULT 0;

CREATE INDEX faint_parts ON parts (log, latest_utc, earliest_utc, end_ms, finding, faint) WHERE faint;
CREATE INDEX faint_parts_by_finding ON parts (finding, faint) WHERE faint;
