mod objects;
mod overlay;
mod values;
mod yaml;
