ALTER TABLE rulers ADD IF NOT EXISTS (
    later_counts blob,
    later_bounds blob
);

ALTER TABLE heads ADD IF NOT EXISTS recounts blob;
